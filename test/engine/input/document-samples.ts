import { zip } from './support.ts';

export const latin1 = (text) => Buffer.from(text, 'latin1');

export const run = (text) => `<w:r><w:t xml:space="preserve">${text}</w:t></w:r>`;
export const WORD = `<?xml version="1.0"?>
<w:document><w:body>
  <w:p>${run('Sa')}${run('lt &amp; café')}<w:del><w:r><w:delText>gone</w:delText></w:r></w:del></w:p><w:p/>
  <w:tbl><w:tr><w:tc><w:p>${run('oak')}<w:r><w:tab/><w:instrText>PAGE</w:instrText></w:r>${run('elm')}<w:br/>${run('fir')}</w:p></w:tc></w:tr></w:tbl>
  <mc:AlternateContent><mc:Fallback><w:p>${run('twice')}</w:p></mc:Fallback></mc:AlternateContent>
</w:body></w:document>`;
export const docx = (body, others = {}) =>
  zip({ '[Content_Types].xml': '<Types/>', 'word/document.xml': body, ...others });

export const odf = (body, manifest = '') =>
  zip({ 'META-INF/manifest.xml': `<m>${manifest}</m>`, 'content.xml': `<office:body>${body}</office:body>` });

export const epub = (others = {}) =>
  zip({
    'META-INF/container.xml': '<container><rootfile full-path="book/all.opf"/></container>',
    'book/all.opf': `<package><item id="b" href="b.xhtml"/><item id="a" href="text/a%201.xhtml"/><item id="nav" href="nav.xhtml"/>
      <itemref idref="a"/><itemref idref="b"/></package>`,
    'book/b.xhtml': '<html><head><title/></head><body><p>oak elm<br/>fir</p><p>Note</p></body></html>',
    'book/nav.xhtml': '<p>Contents</p>',
    'book/text/a 1.xhtml': '<h1>Salt &amp; caf&eacute;</h1>',
    ...others,
  });

export const HTML = `<!-- saved --><!DOCTYPE html><html><head><title>Tab</title><style>p { color: red }</style>
<script>if (a < b) write('<p>no</p>')</script></head><body>
<h1 class="a>b">Sa<b>lt</b> &amp;
  caf&eacute;</h1><!-- no --><ul><li>oak <a href=x>elm</a><br>fir<li>Note<svg><text>no</text></svg></ul></html>`;

export const MHTML = `From: <Saved by Blink>\r\nContent-Type: multipart/related;\r\n\ttype="text/html";\r\n\tboundary="--cut"\r\n\r
----cut\r\nContent-Type: text/html\r\nContent-Transfer-Encoding: quoted-printable\r\n\r
<meta charset=3D"iso-8859-1"><p>Sa=\r\nlt &amp; caf=E9<p>oak elm<br>fir<p>Note\r
----cut\r\nContent-Type: text/css\r\n\r\np { color: red }\r\n----cut--\r\n`;

export const RTF = String.raw`{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset204 Arial;}}{\*\generator Pad;}
{\header Top}{\info{\title No}}\f0 Sa{\b lt} & caf\'e9{\deleted gone}\par\par
{\pict\bin3 }}{}oak\tab {\field{\*\fldinst HYPERLINK x}{\fldrslt elm}}\line fir\cell N\u111?te\par}`;

export const SRT =
  '1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}<i>Salt &amp; café</i>\r\n\r\n2\r\n00:00:03,000 --> 00:00:04,000\r\noak elm\r\nfir\r\n3\r\n00:00:05,000 --> 00:00:06,000\r\nNote';
export const VTT = `WEBVTT\nKind: captions\n\nNOTE by\nAnn\n\nSTYLE\n::cue { color: red }\n\nintro\n00:01.000 --> 00:02.000 align:start
<v Ann>Salt &amp; café\n\n00:03.000 --> 00:04.000\noak<00:03.500><c> elm</c>\nfir\n\n00:05.000 --> 00:06.000\nNote\n`;

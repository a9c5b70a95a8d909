import { deflateSync } from 'node:zlib';

const HELVETICA = '/Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding';

/** The drawing commands for lines of text. An empty line leaves a gap. */
export const pageOf = (lines: string[]): string =>
  `BT /F 10 Tf 12 TL 40 800 Td ${lines.map((line) => `(${line.replace(/[\\()]/g, '\\$&')})'`).join('\n')} ET`;

/** A PDF file with a page for each list of drawing commands. A Buffer holds those already packed with Deflate. */
export function pdf(pages: (string | Buffer)[], { font = HELVETICA, trailer = '' } = {}): Buffer {
  const kids = pages.map((_, index) => `${4 + 2 * index} 0 R`).join(' ');
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Count ${pages.length} /Kids [${kids}] /MediaBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >> >>`,
    `<< /Type /Font ${font} >>`,
    ...pages.flatMap((page, index) => {
      const packed = typeof page === 'string' ? deflateSync(Buffer.from(page, 'latin1')) : page;
      return [
        `<< /Type /Page /Parent 2 0 R /Contents ${5 + 2 * index} 0 R >>`,
        `<< /Filter /FlateDecode /Length ${packed.length} >>\nstream\n${packed.toString('latin1')}\nendstream`,
      ];
    }),
  ];
  let text = '%PDF-1.4\n';
  let index = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [at, object] of objects.entries()) {
    index += `${String(text.length).padStart(10, '0')} 00000 n \n`;
    text += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  const end = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R ${trailer} >>\nstartxref\n${text.length}\n%%EOF\n`;
  return Buffer.from(text + index + end, 'latin1');
}

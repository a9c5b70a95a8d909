import { DomUtils, parseDocument } from 'htmlparser2';

type Node = ReturnType<typeof parseDocument>['children'][number];

/** As much of an XML element as S3's answers need. */
export interface XmlElement {
  name: string;
  /** Its children of this name. */
  all(name: string): XmlElement[];
  /** The text of its first child of this name, or an empty text. */
  text(name: string): string;
}

function elementOf(node: Node | undefined): XmlElement {
  const children = (name: string): Node[] =>
    node ? DomUtils.getElementsByTagName(name, DomUtils.getChildren(node), false) : [];
  return {
    name: node && 'name' in node ? node.name : '',
    all: (name) => children(name).map(elementOf),
    text: (name) => DomUtils.textContent(children(name).slice(0, 1)),
  };
}

/** The root element. Text that is not XML gives one with no name. */
export const parseXml = (xml: string): XmlElement =>
  elementOf(parseDocument(xml, { xmlMode: true }).children.find((node) => 'attribs' in node));

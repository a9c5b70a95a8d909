import type { Attributes, MarkupHandler } from '../markup.ts';
import type { DocumentText } from './text.ts';

/**
 * What an element means for the text. A `paragraph` stands apart from the text around it, and so does a `preformatted`
 * one, which also keeps its line ends. Nothing inside a `hidden` element is read.
 */
export type Role = 'page' | 'paragraph' | 'preformatted' | 'line-break' | 'space' | 'hyphen' | 'text' | 'hidden';

/** Takes the names of each role's elements, with spaces between them. */
export function rolesOf(names: Partial<Record<Role, string>>): (name: string) => Role | undefined {
  const roles = new Map(
    Object.entries(names).flatMap(([role, list]) => list.split(/\s+/).map((name) => [name, role as Role])),
  );
  return (name) => roles.get(name);
}

/** Writes the text of XML or HTML. With `onlyIn`, text counts only inside the elements of that role. */
export function textHandler(
  out: DocumentText,
  roleOf: (name: string, attributes: Attributes) => Role | undefined,
  onlyIn?: Role,
): MarkupHandler {
  const openRoles: (Role | undefined)[] = [];
  /** How many elements of each role are open. */
  const inside = new Map<Role | undefined, number>();
  const isInside = (role: Role): boolean => Boolean(inside.get(role));
  const enter = (role: Role | undefined, change: 1 | -1): void => {
    inside.set(role, (inside.get(role) ?? 0) + change);
    if (isInside('hidden')) return;
    if (role === 'paragraph' || role === 'preformatted') out.endParagraph();
    else if (change < 0) {
      if (role === 'page') out.endPage();
    } else if (role === 'line-break') out.breakLine();
    else if (role === 'space') out.add(' ');
    else if (role === 'hyphen') out.add('-');
  };
  return {
    open(name, attributes) {
      const role = roleOf(name, attributes);
      openRoles.push(role);
      enter(role, 1);
    },
    close: () => enter(openRoles.pop(), -1),
    text(text) {
      if (isInside('hidden') || (onlyIn && !isInside(onlyIn))) return;
      if (isInside('preformatted')) out.addLines(text);
      else out.add(text);
    },
  };
}

import type { Address } from '../address.ts';
import { count } from '../format.ts';

export const PAGE_ROWS = 50;

/** The model of the `pager` template. */
export interface Pager {
  /** The number of the page's first row, from 0. */
  offset: number;
  page: number;
  pages: number;
  range: string;
  /** A link that leads nowhere is disabled and not left out, so that it keeps the focus. */
  links: Record<'first' | 'previous' | 'next' | 'last', { href: string; disabled: boolean }>;
}

/** Finds the page that the address asks for among this many rows. A number past the end gives the last page. */
export function pagerOf(address: Address, rows: number, pageRows = PAGE_ROWS): Pager {
  const pages = Math.max(1, Math.ceil(rows / pageRows));
  const within = (page: number): number => Math.max(1, Math.min(page, pages));
  const page = within(address.whole('page') ?? 1);
  const offset = (page - 1) * pageRows;
  const linkTo = (other: number): Pager['links']['next'] => ({
    href: address.with({ page: within(other) > 1 ? within(other) : undefined }),
    disabled: within(other) === page,
  });
  return {
    offset,
    page,
    pages,
    range: `${count(Math.min(offset + 1, rows))}–${count(Math.min(offset + pageRows, rows))} of ${count(rows)}`,
    links: { first: linkTo(1), previous: linkTo(page - 1), next: linkTo(page + 1), last: linkTo(pages) },
  };
}

import type { NextFunction, Request, Response } from 'express';
import { HttpError } from '../api/http-error.ts';

/**
 * Refuses what a page of another origin makes a browser send, but for a link to one of our pages. SameSite alone
 * would admit other ports of this host, and other tenants of a shared domain.
 */
export function refuseCrossSite(request: Request, _response: Response, next: NextFunction): void {
  const site = request.get('Sec-Fetch-Site');
  const origin = request.get('Origin');
  const foreign = site
    ? site !== 'same-origin' && site !== 'none'
    : origin !== undefined && origin.replace(/^https?:\/\//, '') !== request.get('Host');
  const isLink =
    request.method === 'GET' && request.get('Sec-Fetch-Dest') === 'document' && !/^\/api\b/i.test(request.path);
  if (foreign && !isLink) {
    throw new HttpError(
      403,
      'cross-site',
      "Requests from another site are refused. Use Smelt's own pages, or a client.",
    );
  }
  next();
}

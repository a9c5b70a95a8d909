const UNTRUSTED = /SELF_SIGNED_CERT|^UNABLE_TO_(VERIFY_LEAF|GET_ISSUER_CERT)|^CERT_(UNTRUSTED|SIGNATURE_FAILURE)/;
const INVALID = /^CERT_(HAS_EXPIRED|NOT_YET_VALID|REVOKED)$|^ERR_TLS_CERT_ALTNAME_INVALID$/;

/**
 * Why TLS refused a server's certificate, if that is what caused `error`. An `untrusted` one is signed by an unknown
 * authority. An `invalid` one is out of date, or is for another host. Trying again mends neither.
 */
export function certificateFault(error: unknown): 'untrusted' | 'invalid' | undefined {
  if (!(error instanceof Error)) return undefined;
  const code = String((error as NodeJS.ErrnoException).code);
  if (UNTRUSTED.test(code)) return 'untrusted';
  return INVALID.test(code) ? 'invalid' : certificateFault(error.cause);
}

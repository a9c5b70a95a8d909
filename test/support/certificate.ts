import { execFileSync } from 'node:child_process';

/** A self-signed certificate: `tls` is for the server, and `ca` makes a client trust it. */
export function selfSigned(address = '127.0.0.1') {
  const request = `req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=test -addext subjectAltName=IP:${address}`;
  const pem = execFileSync('openssl', request.split(' '), { encoding: 'utf8', stdio: 'pipe' });
  return { tls: { key: pem, cert: pem }, ca: pem.slice(pem.indexOf('-----BEGIN CERTIFICATE')) };
}

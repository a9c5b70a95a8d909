/** Each log below holds this one request. */
export const REQUEST = {
  time: '2025-05-06T09:15:07Z',
  hour: '2025-05-06T09:00:00Z',
  client: '192.0.2.1',
  user: null,
  host: 'shop',
  method: 'GET',
  path: '/a',
  query: 'q=1',
  protocol: 'HTTP/1.1',
  status: '200',
  bytes: '500',
  referrer: 'http://b/',
  agent: 'curl/8',
  seconds: '0.25',
};

export const ROUTER = `shop - [2025-05-06T09:15:07.123456789Z] "GET /a?q=1 HTTP/1.1" 200 9 500 "http://b/" "curl/8" "10.0.0.1:5000" "10.0.0.2:61" x_forwarded_for:"192.0.2.1, 10.0.0.1" x_forwarded_proto:"https" response_time:0.25 gorouter_time:0.001`;
const BALANCER = `2025-05-06T09:15:07.000001Z app/lb/1 192.0.2.1:5000 10.0.0.2:80 0.001 0.25 0.000 200 201 40 500 "GET https://shop:443/a?q=1 HTTP/1.1" "curl/8" - -`;

export const LOGS: [name: string, log: string, differences?: object][] = [
  [
    'combined',
    'shop 192.0.2.1 - jo [06/May/2025:10:45:07 +0130] "GET /a?q=1 HTTP/1.1" 200 500 "http://b/" "curl/8"',
    { user: 'jo', seconds: null },
  ],
  ['the router', ROUTER],
  [
    'cf logs',
    `Retrieving logs for app shop in org o / space s as jo...\n
   2025-05-06T10:15:07.12+0100 [APP/PROC/WEB/0] OUT ::1 - - [06/May/2025:09:15:07 +0000] "GET /a HTTP/1.1" 200 500
   2025-05-06T10:15:07.12+0100 [RTR/3] OUT ${ROUTER}
   2025-05-06T10:15:07.12+0100 [RTR/3] OUT`,
  ],
  ['an application load balancer', `h2 ${BALANCER} arn:aws "Root=1"`, { referrer: null }],
  ['a classic load balancer', BALANCER, { referrer: null }],
  [
    'S3',
    '79a5 shop [06/May/2025:09:15:07 +0000] 192.0.2.1 - 3E57 REST.GET.OBJECT a "GET /a?q=1 HTTP/1.1" 200 - 500 900 250 7 "http://b/" "curl/8" - s9lz= SigV4',
  ],
  [
    'IIS',
    `#Software: Microsoft Internet Information Services 10.0\r\n#Version: 1.0\r
#Fields: date time cs-host cs-method cs-uri-stem cs-uri-query cs-username c-ip cs-version cs(User-Agent) cs(Referer) sc-status sc-bytes time-taken\r
2025-05-06 09:15:07 shop GET /a q=1 - 192.0.2.1 HTTP/1.1 curl/8 http://b/ 200 500 250\r\n`,
  ],
  [
    'CloudFront',
    `#Version: 1.0\n#Fields: date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent) cs-uri-query x-host-header time-taken cs-protocol-version
${'2025-05-06 09:15:07 LAX1 500 192.0.2.1 GET d1.cloudfront.net /a 200 http://b/ curl/8 q=1 shop 0.25 HTTP/1.1'.replaceAll(' ', '\t')}`,
  ],
  [
    'Caddy',
    `{"level":"info","ts":1746522907.52,"msg":"handled request","request":{"remote_ip":"192.0.2.1","proto":"HTTP/1.1","method":"GET","host":"shop","uri":"/a?q=1","headers":{"User-Agent":["curl/8"],"Referer":["http://b/"]}},"user_id":"","duration":0.25,"size":500,"status":200}
{"level":"info","ts":1746522908,"msg":"shutting down"}`,
  ],
  [
    'nginx',
    '{"time_local":"06/May/2025:09:15:07 +0000","remote_addr":"192.0.2.1","remote_user":"","host":"shop","request":"GET /a?q=1 HTTP/1.1","status":"200","body_bytes_sent":"500","request_time":"0.25","http_referrer":"http://b/","http_user_agent":"curl/8"}',
  ],
];

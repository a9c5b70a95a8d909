// The formats of access log. Each says where a line keeps the fields of a request. To add one, give it a row here.

/** A log has either `request`, which is a whole request line, or some of its parts. `target` is a path with any query. */
export type Field =
  | ('date' | 'time' | 'client' | 'user' | 'host' | 'status' | 'bytes' | 'referrer' | 'agent')
  | ('request' | 'method' | 'target' | 'query' | 'protocol' | 'seconds' | 'milliseconds');

/** The names that a format may give each field, with spaces between them. The first that a line has is taken. */
export type FieldNames = Partial<Record<Field, string>>;

const quoted = (field: Field): string => String.raw`"(?<${field}>[^"\\]*(?:\\.[^"\\]*)*)"`;
const APACHE_TIME = String.raw`\[(?<time>\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d [-+]\d{4})\]`;
const ISO_TIME = String.raw`(?<time>\d{4}-\d\d-\d\dT[^\s\]]+)`;
const STATUS = String.raw`(?<status>\d{3}|-)`;
const BYTES = String.raw`(?<bytes>\d{1,15}|-)(?=\s|$)`;
const BROWSER = ` ${quoted('referrer')} ${quoted('agent')}`;

/**
 * The formats that a pattern describes. It has a group for each field. `rest` follows `start` if the line is long enough,
 * and is matched only when one of its fields is wanted.
 */
export const LINE_FORMATS: readonly { name: string; start: string; rest: string }[] = [
  {
    name: 'the common and combined formats, with any virtual host first',
    start: String.raw`(?:(?<host>\S*[^\s,]) (?=[^-\s]\S* \S+ [^[]))?(?<client>\S+) \S+ (?<user>[^[]*)${APACHE_TIME} ${quoted('request')} (?<status>\d{3}) ${BYTES}`,
    rest: BROWSER,
  },
  {
    name: "Cloud Foundry's router",
    start: String.raw`(?<host>\S+) - \[${ISO_TIME}\] ${quoted('request')} "?${STATUS}"? \d+ ${BYTES}`,
    rest: String.raw`${BROWSER}(?:.*? x_forwarded_for:"(?<client>[^",]*))?(?:.*? response_time:(?<seconds>[\d.]+))?`,
  },
  {
    name: 'AWS load balancers, application and classic',
    start: String.raw`(?:\w+ )?${ISO_TIME} \S+ (?<client>\S+):\d+ \S+ \S+ (?:-1|(?<seconds>\S+)) \S+ ${STATUS} \S+ \d+ ${BYTES} "(?<method>\S+) (?:\w+://(?<host>[^/ ]*?)(?::\d+)?(?=[/ ]|- ))?(?<target>\S*) (?<protocol>[^\s"]*) ?"`,
    rest: ` ${quoted('agent')}`,
  },
  {
    name: 'Amazon S3',
    start: String.raw`\S+ (?<host>\S+) ${APACHE_TIME} (?<client>\S+) (?<user>\S+) \S+ \S+ \S+ (?:-|"(?<request>[^"]*)") ${STATUS} \S+ ${BYTES}`,
    rest: String.raw` \S+ (?<milliseconds>\S+) \S+${BROWSER}`,
  },
];

/** W3C's extended format, as IIS and CloudFront write it. A `#Fields` line gives the order of these names. */
export const W3C_FIELDS: FieldNames = {
  date: 'date',
  time: 'time',
  client: 'c-ip',
  user: 'cs-username',
  host: 'x-host-header cs-host cs(host)',
  method: 'cs-method',
  target: 'cs-uri-stem cs-uri',
  query: 'cs-uri-query',
  protocol: 'cs-version cs-protocol-version',
  status: 'sc-status',
  bytes: 'sc-bytes bytes',
  referrer: 'cs(referer)',
  agent: 'cs(user-agent)',
  milliseconds: 'time-taken',
};

/** The formats with a JSON object on each line. A dot leads into an inner object. A line must have a time, a status and a path. */
export const JSON_FORMATS: readonly { name: string; fields: FieldNames }[] = [
  {
    name: 'Caddy',
    fields: {
      time: 'ts',
      client: 'request.client_ip request.remote_ip request.remote_addr',
      user: 'user_id',
      host: 'request.host',
      method: 'request.method',
      target: 'request.uri',
      protocol: 'request.proto',
      status: 'status',
      bytes: 'size',
      referrer: 'request.headers.Referer.0',
      agent: 'request.headers.User-Agent.0',
      seconds: 'duration',
    },
  },
  {
    name: 'nginx, whose fields are mostly named after its variables',
    fields: {
      time: 'time_iso8601 time_local time timestamp @timestamp msec',
      client: 'remote_addr remote_ip client_ip',
      user: 'remote_user',
      host: 'host http_host server_name',
      request: 'request',
      method: 'request_method method',
      target: 'request_uri uri path url',
      query: 'args query_string',
      protocol: 'server_protocol',
      status: 'status response',
      bytes: 'body_bytes_sent bytes_sent bytes size',
      referrer: 'http_referer http_referrer referer referrer',
      agent: 'http_user_agent user_agent agent',
      seconds: 'request_time',
    },
  },
];

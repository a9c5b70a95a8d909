description: Totals the calls from two exchanges and from HTTP, by the minute, and sets the invalid ones aside.
example: smelt run examples/calls/pipeline.yml examples/data/calls.jsonl -p ticks=10 -p every=100ms

steps:
  north: { use: ./exchange.ts, params: { name: north } }
  south: { use: ./exchange.ts, params: { name: south, calls: 2 } }
  validate: { use: ./validate.ts }
  total: { use: ./total.ts, params: { window: 1m } }

topics:
  generated: { producers: [north.out, south.out], consumers: [validate.generated] }
  posted: { consumers: [validate.posted] }
  valid: { producers: [validate.valid], consumers: [total.in] }
  totals: { producers: [total.out] }
  invalid: { producers: [validate.invalid] }

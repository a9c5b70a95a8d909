steps:
  filter: { use: ./filter-batches.ts }
  group: { use: group }
topics:
  orders: { consumers: [filter.in] }
  kept: { producers: [filter.out], consumers: [group.in] }
  totals: { producers: [group.out] }

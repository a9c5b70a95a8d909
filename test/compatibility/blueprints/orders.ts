import { type Emit, mapReduce, mean, pipeline, sum } from 'smelt-mapreduce';

type Order = { shop: string; amount: number };

const paid = mapReduce({
  input: 'jsonl',
  map(order: Order, emit) {
    if (order.amount > 0) emit(order);
  },
});

const byShop = ({ shop, amount }: Order, emit: Emit<string, number>): void => emit(shop, amount);

const total = mapReduce({ input: 'jsonl', map: byShop, combine: sum, order: 'highest-first' });

const average = mapReduce({ input: 'jsonl', map: byShop, combine: mean });

const amounts = mapReduce({
  input: 'jsonl',
  map: byShop,
  sortValues: (amount: number) => amount,
  reduce: (_shop, values) => [...values],
});

const numbered = mapReduce({
  input: 'jsonl',
  setup: () => new Map<string, number>(),
  map({ shop, amount }: Order, emit: Emit<[string, number], number>, { state }) {
    const number = (state.get(shop) ?? 0) + 1;
    state.set(shop, number);
    emit([shop, number], amount);
  },
  combine: sum,
});

/** Each branch keeps another kind of state between a stream's batches: totals, sorted values or shuffled records. */
export default pipeline({
  steps: {
    paid: { use: paid },
    group: { use: 'group', params: { by: 'shop', sum: 'amount' } },
    total: { use: total },
    average: { use: average },
    amounts: { use: amounts },
    numbered: { use: numbered },
  },
  topics: {
    orders: { consumers: ['paid.in'] },
    shared: { producers: ['paid.out'], consumers: ['group.in', 'total.in', 'average.in', 'amounts.in'] },
    shuffled: { producers: ['paid.out'], consumers: ['numbered.in'], grouping: { fields: ['shop'] } },
    groups: { producers: ['group.out'] },
    totals: { producers: ['total.out'] },
    averages: { producers: ['average.out'] },
    lists: { producers: ['amounts.out'] },
    numbers: { producers: ['numbered.out'] },
    kept: { producers: ['paid.out'] },
  },
});

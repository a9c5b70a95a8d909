import { type Emit, mapReduce } from 'smelt-mapreduce';

type Side = { name: string } | { item: string };

export default mapReduce({
  description: "Joins each customer's name to their orders.",
  example: 'smelt run examples/join.ts customers=examples/data/customers.csv orders=examples/data/orders.csv',
  inlets: ['customers', 'orders'],
  input: 'csv',
  columns: { key: ['customer'], fields: ['name', 'item'] },

  map(row, emit: Emit<string, Side>, { inlet }) {
    if (inlet === 'customers') emit(row.id, { name: row.name });
    else emit(row.customer, { item: row.item });
  },
  // The customer comes first, so their orders can stream past, however many there are.
  sortValues: (side) => ('name' in side ? 0 : 1),
  *reduce(_id, sides, { count }) {
    let name: string | undefined;
    for (const side of sides) {
      if ('name' in side) name = side.name;
      else if (name === undefined) count('orders with no customer');
      else yield { name, item: side.item };
    }
  },
});

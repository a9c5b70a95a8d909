import { type Emit, mapReduce } from 'smelt-mapreduce';

type Side = { name: string } | { item: string };

export default mapReduce({
  description: "Joins each customer's name to their orders.",
  example: 'smelt run examples/join.ts customers=examples/data/customers.csv orders=examples/data/orders.csv',
  inlets: ['customers', 'orders'],
  input: 'csv',
  columns: { key: ['customer'] },

  map(row, emit: Emit<string, Side>, { inlet }) {
    if (inlet === 'customers') emit(row.id, { name: row.name });
    else emit(row.customer, { item: row.item });
  },
  reduce(_id, sides, { count }) {
    let name: string | undefined;
    const items: string[] = [];
    for (const side of sides) {
      if ('name' in side) name = side.name;
      else items.push(side.item);
    }
    if (name !== undefined) return { name, items };
    count('orders with no customer', items.length);
    return undefined;
  },
});

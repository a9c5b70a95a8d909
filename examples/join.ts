import { input } from 'smelt-mapreduce';

const customers = input('customers', { records: 'csv', columns: { id: 'text', name: 'text' } });
const orders = input('orders', { records: 'csv', columns: { customer: 'text', item: 'text' } });
// biome-ignore format: one line reads better
const pairs = orders.join(customers, (order) => order.customer, (customer) => customer.id);

export default pairs.map(([{ item }, { id, name }]) => ({ key: id, value: { name, item } }));

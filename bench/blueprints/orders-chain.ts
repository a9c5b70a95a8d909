import { count, input, sum, together } from 'smelt-mapreduce';

const orders = input('orders', { records: 'csv', columns: { product: 'text', quantity: 'number' } });
const products = input('products', { records: 'csv', columns: { code: 'text', maker: 'text' } });

export default orders
  .filter((order) => order.quantity > 2)
  .join(
    products,
    (order) => order.product,
    (product) => product.code,
  )
  .groupBy(([, product]) => product.maker)
  .combine(([order]) => order.quantity, together({ count, sum }));

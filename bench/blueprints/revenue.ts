import { mongoMapReduce } from 'smelt-mapreduce';

/** The server runs these same options. */
export const REVENUE = {
  map: 'function () { emit(this.customer, { orders: 1, cents: this.cents * this.quantity }); }',
  reduce: `function (customer, values) {
    var total = { orders: 0, cents: 0 };
    values.forEach(function (value) { total.orders += value.orders; total.cents += value.cents; });
    return total;
  }`,
  query: { status: 'paid' },
};

export default mongoMapReduce(REVENUE);

/** The options of a `mapReduce` command that the server and Smelt both run: each customer's paid orders, and their mean. */
export const REVENUE_COMMAND = {
  query: { status: 'paid' },
  map: 'function () { emit(this.customer, { orders: 1, cents: this.quantity * this.cents }); }',
  reduce: `function (customer, values) {
    var total = { orders: 0, cents: 0 };
    values.forEach(function (value) { total.orders += value.orders; total.cents += value.cents; });
    return total;
  }`,
  finalize: 'function (customer, total) { total.mean = total.cents / total.orders; return total; }',
};

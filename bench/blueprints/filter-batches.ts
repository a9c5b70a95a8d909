import { mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  input: { records: 'csv', columns: { product: 'text', city: 'text', price: 'number' } },
  scan: (emit) => ({
    scanBatch(batch) {
      const product = batch.text('product');
      emit(batch.filter((row) => product.get(row) !== 'unknown'));
    },
  }),
});

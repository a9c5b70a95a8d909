import { mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  input: 'csv',
  map(order, emit) {
    if (order.product !== 'unknown') emit(order);
  },
});

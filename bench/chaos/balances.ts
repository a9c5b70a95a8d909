import { mongoMapReduce } from 'smelt-mapreduce';

/** It dawdles, so that faults find it mapping and writing however fast the machine is. */
export default mongoMapReduce({
  map: 'function () { if (this.amount === 0) sleep(20); emit(this.account, this.amount); }',
  reduce: 'function (account, amounts) { if (account < 2) sleep(300); return Array.sum(amounts); }',
});

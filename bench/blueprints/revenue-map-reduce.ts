import { mongoMapReduce } from 'smelt-mapreduce';
import { REVENUE_COMMAND } from '../peers/map-reduce-command.ts';

export default mongoMapReduce(REVENUE_COMMAND);

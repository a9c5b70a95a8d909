import { writeFileSync } from 'node:fs';
import { mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  description: 'Never returns. It keeps touching the file that the line names, whose time so shows when it last ran.',
  map(file) {
    for (;;) writeFileSync(file, '.', { flag: 'r+' });
  },
});

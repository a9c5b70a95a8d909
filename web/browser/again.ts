import { queryOf } from './shell/dom.ts';
import { makeJob } from './start/make-job.ts';
import { onLaunch } from './start/settings.ts';

// The form holds every setting, so one that was cleared must not be carried over from the earlier job.
onLaunch(async (form) => {
  const query = queryOf(form);
  query.set('reset', 'true');
  return (await makeJob(`${form.dataset.rerun}`, query)).id;
});

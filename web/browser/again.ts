import { find, queryOf } from './shell/dom.ts';
import { makeJob } from './start/make-job.ts';
import { applyRemedies, markFields } from './start/remedies.ts';
import { onLaunch } from './start/settings.ts';

// The form holds every setting, so one that was cleared must not be carried over from the earlier job.
onLaunch(async (form) => {
  const query = queryOf(form);
  query.set('reset', 'true');
  if ('stream' in form.dataset) query.set('open', 'true');
  return (await makeJob(`${form.dataset.rerun}`, query)).id;
});

markFields(find('#again'), JSON.parse(document.querySelector<HTMLElement>('#failure')?.dataset.fields ?? '[]'));
applyRemedies(true);

import type { JobView } from '../../shared/jobs/view.ts';
import { callApi } from './shell/api.ts';
import { queryOf } from './shell/dom.ts';
import { onLaunch } from './start/settings.ts';

// The form holds every setting, so one that was cleared must not be carried over from the earlier job.
onLaunch(async (form) => (await callApi<JobView>('POST', `${form.dataset.rerun}?reset=true&${queryOf(form)}`)).id);

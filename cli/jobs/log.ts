import type { LogPage } from '../../shared/jobs/answers.ts';
import { type Api, jobPath } from '../client/api.ts';

/** Shows what the job's blueprint has printed since `after`. Returns where to go on from, if it has ever printed. */
export async function showLog(
  api: Api,
  id: string,
  show: (line: string) => void,
  { step, after }: { step?: string; after?: string } = {},
): Promise<string | undefined> {
  const page = await api.json<LogPage>('GET', jobPath(id, '/logs'), { query: { step, after } });
  for (const { at, step, level, text } of page.lines) {
    show(`${new Date(at).toISOString()} ${step} ${level.toUpperCase()} ${text}`);
  }
  return page.more ? showLog(api, id, show, { step, after: page.after }) : (page.after ?? after);
}

// The step that turns a sample of a file into one row, whose value is a `TablePreview` as JSON. It is a step so that a file is
// only ever unpacked by a worker, which has the libraries and the memory limits for that.
import { previewTable } from '../../connectors/upload/preview.ts';
import type { Emit } from '../../operators/step.ts';
import { mapReduce } from '../define.ts';
import { type InternalRequests, requestParams } from './requests.ts';

export default mapReduce({
  params: requestParams,
  input: 'bytes',
  async map(bytes, emit: Emit<null, string>, { params }) {
    const { sample, format }: InternalRequests['preview-table'] = JSON.parse(params.request);
    emit(null, JSON.stringify(await previewTable(Buffer.from(bytes), sample, format)));
  },
});

// The step that turns a sample of a file into one row, whose value is a `TablePreview` as JSON. It is a step so that a file is
// only ever unpacked by a worker, which has the libraries and the memory limits for that.
import type { InputOptions } from '../../model/input-options.ts';
import type { FileSample } from '../../model/preview.ts';
import type { Emit } from '../../operators/step.ts';
import { mapReduce } from '../define.ts';

export const previewParams = (sample: FileSample, format: InputOptions): Record<string, string> => ({
  sample: JSON.stringify(sample),
  format: JSON.stringify(format),
});

export default mapReduce({
  params: {
    sample: { type: 'string', required: true, description: 'Which part of the file the input is, as JSON.' },
    format: { type: 'string', required: true, description: 'How the table is to be read, as JSON.' },
  },
  input: 'bytes',
  async map(bytes, emit: Emit<null, string>, { params }) {
    const { previewTable } = await import('../../connectors/upload/preview.ts');
    const preview = await previewTable(Buffer.from(bytes), JSON.parse(params.sample), JSON.parse(params.format));
    emit(null, JSON.stringify(preview));
  },
});

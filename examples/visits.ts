import { type Emit, mapReduce } from 'smelt-mapreduce';

interface View {
  visitor: string;
  time: string;
  page: string;
}

export default mapReduce({
  description: "Each visitor's way through a site, from page views in any order.",
  example: 'smelt run examples/visits.ts examples/data/views.jsonl',
  input: 'jsonl',
  columns: { key: ['visitor'], value: 'pages' },

  map(view: View, emit: Emit<string, View>) {
    emit(view.visitor, view);
  },
  sortValues: (view) => Date.parse(view.time),
  reduce: (_visitor, views) => Array.from(views, (view) => view.page).join(' → '),
});

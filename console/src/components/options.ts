/** Options of a select, from values that are their own labels. */
export const plainOptions = (values: readonly string[]) => values.map((value) => ({ value, label: value }));

/** Options of a select, from a dictionary of their labels. */
export const labelledOptions = <Value extends string>(labels: Record<Value, string>) =>
  (Object.keys(labels) as Value[]).map((value) => ({ value, label: labels[value] }));

export function matcher(search: string): (text: string) => boolean {
  const wanted = search.trim().toLowerCase();
  return (text) => text.toLowerCase().includes(wanted);
}

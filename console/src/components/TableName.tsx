/** Where room is short, the database and the schema give way, since it is the last part that tells tables apart. */
export function TableName({ name }: { name: string }) {
  const lastDot = Math.max(name.lastIndexOf('.'), 0);
  return (
    <span className="table-name" title={name}>
      <span className="muted ellipsis">{name.slice(0, lastDot)}</span>
      <span className="ellipsis">{name.slice(lastDot)}</span>
    </span>
  );
}

/** Pages for a table, which show only once there is more than one. */
export const paging = (pageSize: number) => ({ pageSize, hideOnSinglePage: true, showSizeChanger: false });

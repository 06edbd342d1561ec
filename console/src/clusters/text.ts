import { dictionary } from '../i18n/language';

export const clusterText = dictionary({
  intro: [
    'A task runs on this server unless you choose a Flink cluster for it.',
    '任务默认在本机运行，也可以为任务选择一个 Flink 集群。',
  ],
  none: ['No cluster is registered. Tasks need none.', '尚未添加集群。没有集群也可以运行任务。'],
  add: ['Add a cluster', '添加集群'],
  url: ['REST address', 'REST 地址'],
  version: ['Version', '版本'],
  running: ['Running', '运行中'],
  unreachable: ['Unreachable', '无法连接'],
  freeSlots: ['Free slots', '可用 slot'],
  slots: [
    (free: number, all: number) => `${free} of ${all} slots free`,
    (free: number, all: number) => `可用 slot ${free}/${all}`,
  ],
});

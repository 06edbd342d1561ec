import { dictionary } from '../i18n/language';

export const accountText = dictionary({
  logIn: ['Log in', '登录'],
  logOut: ['Log out', '退出登录'],
  userName: ['User name', '用户名'],
  password: ['Password', '密码'],
  currentPassword: ['Current password', '当前密码'],
  newPassword: ['New password', '新密码'],
  repeatPassword: ['Repeat the password', '确认密码'],
  changePassword: ['Change password', '修改密码'],
  revokesTokens: ['A new password also revokes your API tokens.', '修改密码后，你的 API 令牌将全部失效。'],
  keepPassword: ['Leave it empty to keep the password.', '留空则不修改密码。'],
  tooShort: [(least: number) => `Use at least ${least} characters`, (least: number) => `至少需要 ${least} 个字符`],
  mismatch: ['The two passwords differ', '两次输入的密码不一致'],
  welcome: ['Welcome to Karez', '欢迎使用 Karez'],
  setUpIntro: ['Choose a password for the user “admin”.', '请为管理员 admin 设置密码。'],
  setUp: ['Set the password', '设置密码'],
  linkNeeded: [
    'No password is set yet. Open the one-time link that “karez serve” printed when it started.',
    '尚未设置密码。请打开 karez serve 启动时输出的一次性链接。',
  ],
  tokens: ['API tokens', 'API 令牌'],
  tokensIntro: ['A token lets a script use the REST API with your rights.', '脚本可以凭令牌以你的权限调用 REST API。'],
  newToken: ['New token', '新建令牌'],
  copyToken: ['Copy the token now. It is not shown again.', '请立即复制令牌，它只显示这一次。'],
  created: ['Created', '创建时间'],
  newUser: ['New user', '新建用户'],
  usersIntro: ['Read-only users can watch tasks, and can change nothing.', '只读用户可以查看任务，但不能做任何修改。'],
  role: ['Role', '角色'],
});

export const roles = dictionary({ admin: ['Admin', '管理员'], viewer: ['Read-only', '只读'] });

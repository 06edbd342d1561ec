import { expect, type Locator, type Page } from '@playwright/test';
import { join } from 'node:path';

/** What someone does at the console, by the words on the screen. */
export class User {
  constructor(
    readonly page: Page,
    private readonly isChinese: boolean,
  ) {}

  private say = (english: string, chinese: string) => (this.isChinese ? chinese : english);

  get dialog() {
    return this.page.getByRole('dialog');
  }

  field = (label: string) => this.page.getByLabel(label, { exact: true });
  button = (name: string, within: Locator | Page = this.page) => within.getByRole('button', { name, exact: true });
  press = (name: string, within?: Locator) => this.button(name, within).click();
  follow = (name: string) => this.page.getByRole('link', { name, exact: true }).click();
  choose = (name: string) => this.page.getByRole('radio', { name, exact: true }).check();
  openTab = (name: string) => this.page.getByRole('tab', { name, exact: true }).click();
  select = (name: string) => this.field(this.say(`Select ${name}`, `选择 ${name}`)).check();
  search = (text: string) => this.field(this.say('Search', '搜索')).fill(text);
  next = () => this.press(this.say('Next', '下一步'));

  /** A control with its label, its hint and its error. */
  item = (label: string) => this.page.locator('.ant-form-item').filter({ has: this.field(label) });

  async fill(values: Record<string, string>) {
    for (const [label, value] of Object.entries(values)) await this.field(label).fill(value);
  }

  async pick(label: string, option: string) {
    await this.field(label).click();
    await this.page.locator('.ant-select-dropdown:visible .ant-select-item-option', { hasText: option }).click();
    await expect(this.page.locator('.ant-select-dropdown:visible')).toHaveCount(0);
  }

  async chooseFromMenu(name: string) {
    await this.page.getByLabel(this.say('More: ', '更多：')).click();
    await this.page.getByRole('menuitem', { name }).click();
  }

  async testConnection() {
    await this.press(this.say('Test connection', '测试连接'));
    const result = this.page.getByTestId('connection-test');
    await result.waitFor();
    await expect(result).toContainText(this.say('The connection test passed', '测试连接成功'), { timeout: 5000 });
  }

  async addSource(kind: string, name: string, fields: Record<string, string>) {
    await this.follow(this.say('Data sources', '数据源'));
    await this.page.waitForURL('**/sources');
    await this.page.getByRole('heading', { name: this.say('Data sources', '数据源') }).waitFor();
    await this.press(this.say('Add a data source', '添加数据源'));
    await this.choose(kind);
    await this.fill({ [this.say('Name', '名称')]: name, ...fields });
    await this.testConnection();
    await this.shoot(`source-${kind}`);
    await this.press(this.say('Save', '保存'));
    await this.page.waitForURL(/sources(\/\d+)?$/);
  }

  /** In the editor of metadata. */
  async inferColumns(lastColumn: string) {
    await this.press(this.say('Infer the columns', '从样例推断列'));
    await expect(this.page.getByRole('table', { name: this.say('Parsed rows', '解析预览') })).toContainText(lastColumn);
  }

  async saveDialog() {
    await this.press(this.say('Save', '保存'), this.dialog);
    await expect(this.dialog).toBeHidden();
  }

  async beginTask(name: string, source: string, kind: string) {
    await this.page.goto('/tasks/new');
    await this.field(this.say('Task name', '任务名称')).fill(name);
    await this.pick(this.say('Data source', '数据源'), `${source} ·`);
    await this.page.getByTestId(`mode-${kind}`).check();
    await expect(this.button(this.say('Next', '下一步'))).toBeDisabled();
    await this.testConnection();
  }

  /** From the second step to the fourth. */
  async chooseTarget(name: string) {
    await this.next();
    await this.pick(this.say('Data target', '数据目标'), `${name} ·`);
    await this.testConnection();
    await this.shoot('target');
    await this.next();
  }

  async saveAndStart() {
    await this.press(this.say('Save and start', '保存并启动'));
    await this.page.getByTestId('task-state').waitFor();
  }

  expectState(state: string) {
    return expect(this.page.getByTestId('task-state').locator('[data-state]')).toHaveAttribute('data-state', state);
  }

  /** If KAREZ_TEST_SCREENSHOTS names a folder, saves the screen there in both languages, for a person to look at. */
  async shoot(name: string) {
    const folder = process.env.KAREZ_TEST_SCREENSHOTS;
    if (!folder) return;
    await expect(this.page.locator('.ant-skeleton, .ant-spin-spinning, [aria-busy=true]')).toHaveCount(0);
    for (const language of this.isChinese ? ['zh', 'en'] : ['en', 'zh']) {
      await expect(this.page.locator('html')).toHaveAttribute('lang', new RegExp(language));
      const fullPage = (await this.dialog.count()) === 0;
      await this.page.screenshot({
        path: join(folder, `${name}-${language}.png`),
        fullPage,
        style: '.wizard-footer { position: static }',
      });
      await this.page.locator('button[lang]').dispatchEvent('click');
    }
  }
}

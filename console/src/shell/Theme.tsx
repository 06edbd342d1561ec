import { App, ConfigProvider, type ThemeConfig } from 'antd';
import english from 'antd/es/locale/en_US';
import chinese from 'antd/es/locale/zh_CN';
import 'dayjs/locale/zh-cn';
import { useEffect, type ReactNode } from 'react';
import { commonText } from '../i18n/common';
import { useLanguage, useText } from '../i18n/language';

const theme: ThemeConfig = {
  token: {
    colorPrimary: '#0f766e',
    colorPrimaryBg: '#e8f5f3',
    colorPrimaryBgHover: '#d5ece9',
    colorLink: '#0f766e',
    colorInfo: '#2b6cb0',
    colorInfoBg: '#eef5fc',
    colorInfoBorder: '#c3daf2',
    colorSuccess: '#2f9e44',
    colorSuccessBg: '#f0faf1',
    colorSuccessBorder: '#bfe5c5',
    colorWarning: '#b45309',
    colorWarningBg: '#fff8eb',
    colorWarningBorder: '#f5d9a8',
    colorError: '#d92d20',
    colorTextDescription: '#667076',
    // Nothing should make the user wait.
    motion: false,
  },
  components: {
    Card: { headerHeightSM: 48 },
    Button: { primaryShadow: 'none' },
    Form: { itemMarginBottom: 16, verticalLabelPadding: '0 0 4px' },
  },
};

export function Theme({ children }: { children: ReactNode }) {
  const language = useLanguage();
  const { required } = useText(commonText);
  useEffect(() => {
    document.documentElement.lang = language === 'zh' ? 'zh-CN' : 'en';
  }, [language]);
  return (
    <ConfigProvider
      theme={theme}
      locale={language === 'zh' ? chinese : english}
      button={{ autoInsertSpace: false }}
      form={{ validateMessages: { required } }}
    >
      <App>{children}</App>
    </ConfigProvider>
  );
}

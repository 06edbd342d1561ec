import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { BrowserRouter } from 'react-router';
import { queryClient } from './api/queries';
import { Routing } from './shell/Routing';
import { Theme } from './shell/Theme';
import './styles/base.css';
import './styles/parts.css';

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <BrowserRouter>
        <Theme>
          <Routing />
        </Theme>
      </BrowserRouter>
    </QueryClientProvider>
  </StrictMode>,
);

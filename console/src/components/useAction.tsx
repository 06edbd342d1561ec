import { useMutation } from '@tanstack/react-query';
import { App } from 'antd';
import { problemOf } from '../api/problem';
import { refresh } from '../api/queries';
import { Headline, ProblemDetail } from './ProblemAlert';

/** A change made by a button, which has no form to show a failure in. It stays on screen until it is closed. */
export function useAction<Input = void>(change: (input: Input) => Promise<unknown>) {
  const { notification } = App.useApp();
  return useMutation({
    mutationFn: change,
    onSettled: refresh,
    onError(error) {
      const problem = problemOf(error);
      notification.error({
        title: <Headline problem={problem} />,
        description: <ProblemDetail problem={problem} />,
        duration: false,
      });
    },
  });
}

import { useMutation } from '@tanstack/react-query';
import type { FormInstance } from 'antd';
import { useState } from 'react';
import { liesAt, lineOf, problemOf } from '../api/problem';
import { refresh } from '../api/queries';
import type { Problem } from '../api/types';
import { useServerText } from '../i18n/server';

/** Sends a form whose fields are named as in the request. `problem` is a failure that belongs to none of them. */
export function useSubmit<Values, Answer>(form: FormInstance<Values>, send: (values: Values) => Promise<Answer>) {
  const [problem, setProblem] = useState<Problem>();
  const translate = useServerText();
  const mutation = useMutation({
    mutationFn: send,
    onMutate: () => setProblem(undefined),
    onSuccess: refresh,
    onError(error) {
      const failure = problemOf(error);
      const field = form.getFieldsError().find(({ name }) => liesAt(failure, `/${name.join('/')}`));
      if (field) form.setFields([{ name: field.name as never, errors: [translate(lineOf(failure))] }]);
      else setProblem(failure);
    },
  });
  return {
    submit: mutation.mutate,
    pending: mutation.isPending,
    answer: mutation.data,
    reset: mutation.reset,
    problem,
  };
}

import { App, Button, Checkbox, Form, Input, Upload } from 'antd';
import dayjs from 'dayjs';
import { useNavigate } from 'react-router';
import { api } from '../api/client';
import type { TaskSummary } from '../api/types';
import { FormDialog } from '../components/FormDialog';
import { commonText } from '../i18n/common';
import { useText } from '../i18n/language';
import { taskText } from './text';

type Props = { task: TaskSummary; onClose: () => void };

export function BackfillDialog({ task, onClose }: Props) {
  const text = useText(taskText);
  const { message } = App.useApp();
  async function send({ from, to }: { from: string; to: string }) {
    const { times } = await api.backfill(task.id, dayjs(from).toISOString(), dayjs(to).toISOString());
    message.info(text.queued(times.length));
  }
  return (
    <FormDialog
      title={text.backfill}
      okText={text.backfill}
      initial={{ to: dayjs().format('YYYY-MM-DDTHH:mm') }}
      send={send}
      onClose={onClose}
    >
      <p className="muted">{text.backfillIntro}</p>
      <Form.Item name="from" label={text.from} rules={[{ required: true }]}>
        <Input type="datetime-local" />
      </Form.Item>
      <Form.Item name="to" label={text.to} rules={[{ required: true }]}>
        <Input type="datetime-local" />
      </Form.Item>
    </FormDialog>
  );
}

export function DeleteDialog({ task, onClose }: Props) {
  const common = useText(commonText);
  const text = useText(taskText);
  const navigate = useNavigate();
  async function send({ dropState }: { dropState: boolean }) {
    await api.deleteTask(task.id, dropState);
    await navigate('/tasks');
  }
  return (
    <FormDialog
      title={common.confirmDelete(task.name)}
      okText={common.delete}
      danger
      initial={{ dropState: true }}
      send={send}
      onClose={onClose}
    >
      <p>{text.deleteIntro}</p>
      <Form.Item name="dropState" valuePropName="checked" extra={text.dropStateHint}>
        <Checkbox>{text.dropState}</Checkbox>
      </Form.Item>
    </FormDialog>
  );
}

export function ImportDialog({ onClose }: { onClose: () => void }) {
  const common = useText(commonText);
  const text = useText(taskText);
  const navigate = useNavigate();
  async function send(file: { name: string; text: string }) {
    const { id } = await api.importTask(file.name, file.text);
    await navigate(`/tasks/${id}`);
  }
  return (
    <FormDialog title={text.import} okText={text.doImport} width={760} send={send} onClose={onClose}>
      <p className="muted">{text.importIntro}</p>
      <Form.Item>
        <FileChooser />
      </Form.Item>
      <Form.Item name="name" label={common.name} rules={[{ required: true }]}>
        <Input />
      </Form.Item>
      <Form.Item name="text" label={text.jobFile} rules={[{ required: true }]}>
        <Input.TextArea className="mono" rows={12} wrap="off" spellCheck={false} />
      </Form.Item>
    </FormDialog>
  );
}

/** Fills the form from a file, where it can still be mended before it is sent. */
function FileChooser() {
  const text = useText(taskText);
  const form = Form.useFormInstance();
  async function read(file: File) {
    form.setFieldsValue({
      text: await file.text(),
      name: form.getFieldValue('name') || file.name.replace(/\.[^.]*$/, ''),
    });
    return Upload.LIST_IGNORE;
  }
  return (
    <Upload showUploadList={false} beforeUpload={read}>
      <Button>{text.chooseFile}</Button>
    </Upload>
  );
}

// Sends each form that has a `data-verb` to the server, and shows what the command printed.
{
  /** @typedef {{ ok: boolean, output: string }} CommandResult */

  /** @param {CommandResult} result */
  const show = ({ ok, output }) => {
    const text = Object.assign(document.createElement('pre'), { textContent: output });
    const close = Object.assign(document.createElement('button'), { textContent: 'Close', className: 'plain' });
    const box = Object.assign(document.createElement('div'), { className: ok ? 'card good' : 'card bad' });
    close.addEventListener('click', () => box.remove());
    box.append(text, close);
    document.getElementById('result').replaceChildren(box);
    if (ok) setTimeout(() => box.remove(), 10000);
  };

  /**
   * @param {object} request
   * @returns {Promise<CommandResult>}
   */
  const send = async (request) => {
    try {
      const response = await fetch(`${document.body.dataset.base}/command`, {
        method: 'POST',
        headers: { 'Content-Type': 'application/json' },
        body: JSON.stringify(request),
      });
      return response.ok ? await response.json() : { ok: false, output: await response.text() };
    } catch {
      return { ok: false, output: 'The server did not answer. The command may still be running: `loopcraft runs` will show it.' };
    }
  };

  document.addEventListener('submit', async (event) => {
    const form = event.target;
    const { run, item, version, then } = form.dataset;
    if (!form.dataset.verb) return;
    event.preventDefault();
    if (form.ariaBusy) return;
    const text = new FormData(form, event.submitter).get('text') ?? '';
    const verb = event.submitter?.dataset.verb ?? form.dataset.verb;
    const request = { verb, run, version, text, item: item ? Number(item) : null };
    // The review adds its comments on lines, or calls the command off.
    if (!form.dispatchEvent(new CustomEvent('command-prepared', { detail: request, bubbles: true, cancelable: true }))) return;
    form.ariaBusy = 'true';
    if (event.submitter?.dataset.busy) show({ ok: true, output: `${event.submitter.dataset.busy}…` });
    const result = await send(request);
    if (result.ok) form.reset();
    else form.dispatchEvent(new CustomEvent('command-failed', { bubbles: true }));
    if (then) sessionStorage.setItem('result', JSON.stringify(result));
    if (result.ok && then) {
      location.assign(then);
      return;
    }
    form.ariaBusy = null;
    show(result);
    // The page reloads by itself if the item has changed, and then shows the result again.
    setTimeout(() => sessionStorage.removeItem('result'), 2000);
  });

  const earlier = sessionStorage.getItem('result');
  sessionStorage.removeItem('result');
  if (earlier) show(JSON.parse(earlier));
}

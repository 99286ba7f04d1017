// Keeps a page current: it fetches the page again, and replaces each `data-live` part that differs.
{
  /** @type {Map<string, string>} The HTML that the server last gave for each part. */
  const served = new Map([...document.querySelectorAll('[data-live]')].map((part) => [part.id, part.innerHTML]));

  /**
   * Keeps the focus, what was typed, and what was unfolded.
   * @param {Element} part
   * @param {Element} fresh
   */
  const replace = (part, fresh) => {
    const focused = part.contains(document.activeElement) ? document.activeElement.closest('[id]').id : '';
    const old = [...part.querySelectorAll('details[open][id], input[id], textarea[id]')];
    part.replaceChildren(...fresh.childNodes);
    for (const before of old) {
      const after = document.getElementById(before.id);
      if (after && 'value' in before) after.value = before.value;
      else if (after) after.open = true;
    }
    const target = document.getElementById(focused);
    (target?.matches('details') ? target.querySelector('summary') : target)?.focus({ preventScroll: true });
  };

  const refresh = async () => {
    const response = await fetch(location.href);
    if (response.status === 403) throw new Error('another server has this port');
    const page = new DOMParser().parseFromString(await response.text(), 'text/html');
    const isBusy = document.querySelector('form[aria-busy]') !== null;
    if (!isBusy && (!response.ok || page.body.dataset.version !== document.body.dataset.version)) {
      location.reload();
      return;
    }
    document.title = page.title;
    for (const fresh of page.querySelectorAll('[data-live]')) {
      const part = document.getElementById(fresh.id);
      const isSelected = !getSelection().isCollapsed && part.contains(getSelection().anchorNode);
      if (served.get(fresh.id) !== fresh.innerHTML && !isSelected && !part.querySelector('form[aria-busy]')) {
        served.set(fresh.id, fresh.innerHTML);
        replace(part, fresh);
      }
    }
  };

  const poll = async () => {
    if (!document.hidden) {
      const isReached = await refresh().then(() => true, () => false);
      document.getElementById('offline').hidden = isReached;
    }
    setTimeout(poll, Number(document.body.dataset.refresh));
  };

  if (document.body.dataset.refresh) setTimeout(poll, Number(document.body.dataset.refresh));
}

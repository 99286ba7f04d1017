// Loads the lines of each file that is open, and keeps the comments on them until they are sent.
if (document.getElementById('diff')) {
  /** @typedef {{ place: string, code: string, text: string }} LineComment */

  const storageKey = `comments ${location.pathname}`;
  /** @type {{ note: string, comments: Record<string, LineComment> }} */
  const draft = JSON.parse(sessionStorage.getItem(storageKey)) ?? { note: '', comments: {} };
  const note = document.getElementById('note');
  const written = () => Object.values(draft.comments).filter((comment) => comment.text.trim());

  const save = () => {
    sessionStorage.setItem(storageKey, JSON.stringify(draft));
    const count = written().length;
    const label = document.getElementById('comment-count');
    if (label) label.textContent = count ? `${count} ${count === 1 ? 'comment on a line goes' : 'comments on lines go'} with your note.` : label.dataset.empty;
  };

  /**
   * @param {HTMLElement} button The number of a line.
   * @returns {string}
   */
  const placeOf = (button) => {
    const removed = button.parentElement.matches('.removed') ? ' (removed)' : '';
    return `${button.closest('.file').dataset.path}:${button.dataset.line}${removed}`;
  };

  /**
   * @param {HTMLElement} button The number of a line.
   * @returns {HTMLTextAreaElement}
   */
  const commentBox = (button) => {
    const line = button.parentElement;
    if (line.nextElementSibling?.matches('textarea')) return line.nextElementSibling;
    const place = placeOf(button);
    draft.comments[place] ??= { place, code: line.querySelector('code').textContent.trim().slice(0, 200), text: '' };
    const box = Object.assign(document.createElement('textarea'), { value: draft.comments[place].text, ariaLabel: `Comment on ${place}` });
    box.addEventListener('input', () => {
      draft.comments[place].text = box.value;
      save();
    });
    box.addEventListener('keydown', (event) => {
      if (event.key !== 'Escape') return;
      button.focus();
      if (!box.value.trim()) box.remove();
    });
    line.after(box);
    return box;
  };

  /**
   * @param {HTMLElement} file
   * @param {string} skip The number of lines that it has already.
   */
  const load = async (file, skip) => {
    const lines = file.querySelector('.lines');
    file.dataset.isLoaded = 'true';
    const response = await fetch(`${file.dataset.source}&skip=${skip}`).catch(() => null);
    if (!response?.ok) {
      lines.append(Object.assign(document.createElement('p'), { className: 'notice bad', textContent: 'These lines could not be loaded. Reload the page.' }));
      return;
    }
    lines.insertAdjacentHTML('beforeend', await response.text());
    for (const button of lines.querySelectorAll('[data-line]')) {
      if (draft.comments[placeOf(button)]?.text) commentBox(button);
    }
  };

  for (const file of document.querySelectorAll('.file')) {
    const loadIfOpen = () => file.open && !file.dataset.isLoaded && load(file, '0');
    file.addEventListener('toggle', loadIfOpen);
    loadIfOpen();
  }

  document.getElementById('diff').addEventListener('click', (event) => {
    const button = event.target.closest('button');
    if (button?.dataset.skip) {
      load(button.closest('.file'), button.dataset.skip);
      button.remove();
    } else if (button?.dataset.line && button.closest('[data-takes-comments]')) {
      commentBox(button).focus();
    }
  });

  document.addEventListener('command-prepared', (event) => {
    const request = event.detail;
    const comments = written().map(({ place, code, text }) => `At ${place}, "${code}":\n${text.trim()}`);
    request.text = [request.text.trim(), ...comments].filter(Boolean).join('\n\n');
    if (request.verb === 'redo' && !request.text && document.querySelector('[data-needs-text]')) {
      note.focus();
      event.preventDefault();
    } else if (request.verb === 'take' && request.text && !confirm('Take sends no note and no comment. Drop them, and take it?')) {
      event.preventDefault();
    } else {
      // The command goes on if the page is left now, so these count as sent.
      sessionStorage.removeItem(storageKey);
    }
  });
  document.addEventListener('command-failed', save);

  if (note) {
    note.value = draft.note;
    note.addEventListener('input', () => {
      draft.note = note.value;
      save();
    });
  }
  const label = document.getElementById('comment-count');
  if (label) label.dataset.empty = label.textContent;
  save();
}

// The keyboard. A key never carries out a command by itself: it moves the focus to the button.
{
  /**
   * Moves the focus to the next or the previous visible element that matches.
   * @param {string} selector
   * @param {1 | -1} step
   */
  const move = (selector, step) => {
    const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
    const beyond = [...document.querySelectorAll(selector)].filter((element) => document.activeElement.compareDocumentPosition(element) & side);
    beyond.at(step > 0 ? 0 : -1)?.focus();
  };

  /**
   * @param {string} key
   * @returns {boolean} Whether the key means something here.
   */
  const press = (key) => {
    const target = [...document.querySelectorAll('[data-key]')].find((element) => element.dataset.key === key);
    const isInFile = document.activeElement.closest('.file') !== null;
    if (target?.matches('a, [popovertarget]')) target.click();
    else if (target) target.focus();
    else if (key === 'j' || key === 'k') move('a.row', key === 'j' ? 1 : -1);
    else if (key === 'n' || key === 'p') move('.file > summary', key === 'n' ? 1 : -1);
    else if (isInFile && (key === 'ArrowDown' || key === 'ArrowUp')) move('.file[open] .lines button', key === 'ArrowDown' ? 1 : -1);
    else return false;
    return true;
  };

  document.addEventListener('keydown', (event) => {
    const field = event.target.closest('input, textarea, select');
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    if (field && event.key === 'Escape') field.blur();
    else if (field && event.key === 'Enter' && hasModifier) (field.form ?? document.querySelector('form.decision'))?.requestSubmit();
    else if (!field && !hasModifier && press(event.key)) event.preventDefault();
  });
}

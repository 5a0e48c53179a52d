// Verdict records in the browser's storage. Each has its own key, so tabs cannot undo each other.

const PREFIX = "railzoo/verdict/";

export class Store {
  records = new Map();
  /** Whether the browser refused a record, which then lives only until the page is closed. */
  failed = false;

  /** `onChange` is called when another tab writes a record. */
  constructor(onChange) {
    this.#guarded(() => {
      for (const [key, text] of Object.entries(localStorage)) this.#take(key, text);
    });
    let pending;
    addEventListener("storage", ({ key, newValue }) => {
      if (!this.#take(key, newValue)) return;
      clearTimeout(pending); // an opened review arrives as thousands of events
      pending = setTimeout(onChange, 30);
    });
  }

  put(key, record) {
    this.records.set(key, record);
    this.#guarded(() => localStorage.setItem(PREFIX + key, JSON.stringify(record)));
  }

  #take(key, text) {
    return (
      key?.startsWith(PREFIX) &&
      text &&
      this.records.set(key.slice(PREFIX.length), JSON.parse(text))
    );
  }

  #guarded(useStorage) {
    try {
      useStorage();
    } catch {
      this.failed = true; // storage is off, or full
    }
  }
}

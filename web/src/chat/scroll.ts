/** Keeps a scroller at its end as the content grows, until the person scrolls up. */
export class EndFollower {
  following = true;
  #lastTop = 0;
  #released = false;
  #observer = new ResizeObserver(() => this.#onResize());

  /** `held` gives an element whose top is not to be scrolled away by its own growth. */
  constructor(
    private readonly scroller: HTMLElement,
    content: Element,
    private readonly held: () => Element | null,
    private readonly changed: () => void,
  ) {
    scroller.addEventListener("scroll", () => this.#onScroll(), { passive: true });
    this.#observer.observe(scroller);
    this.#observer.observe(content);
  }

  toEnd(): void {
    this.scroller.scrollTop = this.scroller.scrollHeight;
    this.#lastTop = this.scroller.scrollTop;
    this.#set(true);
  }

  /** The next growth is the person's own doing, such as unfolding a step, so what they clicked stays where it is. */
  holdStill(): void {
    this.#released = true;
  }

  get #below(): number {
    const { scrollHeight, scrollTop, clientHeight } = this.scroller;
    return scrollHeight - scrollTop - clientHeight;
  }

  get #atEnd(): boolean {
    return this.#below < 4;
  }

  #onScroll(): void {
    const top = this.scroller.scrollTop;
    if (this.#atEnd) this.#set(true);
    else if (top < this.#lastTop) this.#set(false);
    this.#lastTop = top;
  }

  #onResize(): void {
    if (this.#released || this.#atEnd) this.#set(this.#atEnd);
    else if (this.following) this.#follow();
    this.#released = false;
  }

  #follow(): void {
    const { scroller } = this;
    const room = (this.held()?.getBoundingClientRect().top ?? Infinity) - scroller.getBoundingClientRect().top;
    if (room < 0 || room >= this.#below) this.toEnd();
    else {
      scroller.scrollBy(0, Math.floor(room));
      this.#set(false);
    }
  }

  #set(following: boolean): void {
    if (following === this.following) return;
    this.following = following;
    this.changed();
  }
}

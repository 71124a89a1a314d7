/** How often each thing happened, to show what a run really exercised. */
export class Counts extends Map<string, number> {
  add(name: string, more = 1): void {
    this.set(name, (this.get(name) ?? 0) + more);
  }

  addAll(other: Counts): void {
    for (const [name, count] of other) this.add(name, count);
  }
}

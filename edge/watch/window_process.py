"""Shows the pictures on standard input. It uses Tk, since the headless OpenCV that pip installs has no windows."""

import queue
import sys
import threading
from contextlib import suppress

try:
    import tkinter as tk
except ImportError:
    print("Python has no tkinter; install it, as with apt install python3-tk")
    sys.exit(1)


def _read(pictures: "queue.Queue[tuple[str, bytes] | None]") -> None:
    """Each picture is a line with its length and its title in hex, and then a PPM file."""
    with open(0, "rb") as pipe:
        while header := pipe.readline().decode():
            length, title = header.split()
            pictures.put((bytes.fromhex(title).decode(), pipe.read(int(length))))
    pictures.put(None)


def main() -> None:
    try:
        root = tk.Tk()
    except tk.TclError:
        print("there is no display; run it on a desktop")
        return
    root.withdraw()
    print("ready", flush=True)
    pictures: queue.Queue[tuple[str, bytes] | None] = queue.Queue(1)
    images: dict[str, tk.PhotoImage] = {}

    def open_window(title: str) -> tk.PhotoImage:
        window, image = tk.Toplevel(root), tk.PhotoImage()
        window.title(title)
        window.protocol("WM_DELETE_WINDOW", root.quit)
        for key in ("q", "<Escape>"):
            window.bind(key, lambda _: root.quit())
        tk.Label(window, image=image, borderwidth=0).pack()
        return image

    def refresh() -> None:
        root.after(5, refresh)
        with suppress(queue.Empty):
            if (picture := pictures.get_nowait()) is None:
                root.quit()
                return
            title, data = picture
            images[title] = images.get(title) or open_window(title)
            images[title].configure(data=data, format="ppm")

    threading.Thread(target=_read, args=(pictures,), daemon=True).start()
    refresh()
    root.mainloop()


if __name__ == "__main__":
    main()

#!/bin/sh
# Put OvScreen in this user's applications menu. Run it again if the folder moves.
set -eu
folder=$(cd "$(dirname "$0")" && pwd)
case $folder in
  *[\"\`\$\\%\&\|]*) echo "Move OvScreen to a folder with none of \" \` \$ \\ % & | in its path." >&2; exit 2 ;;
esac
menu=${XDG_DATA_HOME:-$HOME/.local/share}/applications
mkdir -p "$menu"
sed "s|@FOLDER@|$folder|" "$folder/ovscreen.desktop.in" > "$menu/ovscreen.desktop"
echo "OvScreen is in the menu. To take it out, delete $menu/ovscreen.desktop"

/* The files of this folder that the build turns into strings. */
#ifndef WEB_ASSETS_H
#define WEB_ASSETS_H

extern const char asset_icon_svg[];
extern const char asset_live_js[];
extern const char asset_style_css[];

#endif

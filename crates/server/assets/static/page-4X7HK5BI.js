import"./chunk-562YEWVV.js";

import"./chunk-EGSY6F3Q.js";

import{B as a}from"./chunk-NUZ434VT.js";export{a as ChatApp};
